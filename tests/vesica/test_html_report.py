from html.parser import HTMLParser

from vesica.html_report import Report

HOSTILE = '<script>alert("$x^$")</script> & <img src=x>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text.append(data)


def test_users_text_stays_text_and_the_file_needs_no_other(tmp_path):
    report = Report(HOSTILE)
    report.heading(HOSTILE)
    report.paragraph(HOSTILE)
    report.table([HOSTILE], [[HOSTILE]], HOSTILE)
    with report.plot(HOSTILE) as axes:
        axes.set_title(HOSTILE)
    report.save(tmp_path / "new" / "report.html")

    page = Page(tmp_path / "new" / "report.html")
    assert page.text.count(HOSTILE) == 8
    assert "script" not in [tag for tag, _ in page.tags]
    assert [attrs["src"][:15] for _, attrs in page.tags if "src" in attrs] == ["data:image/png;"]
    assert (tmp_path / "new" / "report.html").stat().st_mode & 0o077 == 0


def test_only_simulated_data_gets_the_banner(tmp_path):
    for simulated in (True, False):
        Report("Title", simulated=simulated).save(tmp_path / "report.html")
        assert ("Simulated" in "".join(Page(tmp_path / "report.html").text)) == simulated
