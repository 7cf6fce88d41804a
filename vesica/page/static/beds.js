// What the page knows of each bed, and how far it can still be trusted.

const LINK_STALE_S = 2.5;
const BED_STALE_S = 6; // a bed sends its status every two seconds

export const URGENCY = { low: 1, medium: 2, high: 3 };

let [passed_s, lastSteady, lastWall] = [0, performance.now(), Date.now()];

/** Real seconds. The steady clock stops while a phone sleeps, and the wall clock can be set back. */
export function realSeconds() {
  const [steady, wall] = [performance.now(), Date.now()];
  passed_s += (wall - lastWall > steady - lastSteady + 1000 ? wall - lastWall : steady - lastSteady) / 1000;
  [lastSteady, lastWall] = [steady, wall];
  return passed_s;
}

export const link = {
  heard_s: 0,
  open: false,
  connections: 0,
  get lost() {
    return !this.open || realSeconds() - this.heard_s > LINK_STALE_S;
  },
};

class Bed {
  told = { diary: [] };
  heard_s = realSeconds();

  take(news) {
    Object.assign(this.told, news);
    if ((news.status || news.reading) && this.told.status.online) this.heard_s = realSeconds();
  }

  get name() {
    return this.told.name;
  }

  get scene() {
    return this.told.scene;
  }

  get wear() {
    return this.told.status.current_wear;
  }

  get scanner() {
    return this.told.status.scanner;
  }

  get alarms() {
    return this.told.alarms;
  }

  get lost() {
    return link.lost || !this.told.status.online || realSeconds() - this.heard_s > BED_STALE_S;
  }

  /** The bed's own clock, which in a demonstration runs fast. */
  get now_s() {
    return Math.max(this.told.status.time_s, this.told.reading?.time_s ?? 0);
  }

  /** Null unless it is fresh and of the present wear: never the last good value. */
  live(topic) {
    const payload = this.told[topic];
    return payload && !this.lost && this.scanner.connected && payload.wear === this.told.status.wear ? payload : null;
  }

  /** Why there is no volume, or null if there is one. */
  get reason() {
    if (this.lost) return "lost";
    if (!this.scanner.connected) return "no_scanner";
    if (!this.scene.has_person) return "no_person";
    const reading = this.live("reading");
    return reading?.volume_ml == null ? (reading?.reason ?? "waiting") : null;
  }

  /** The reading, if it has a volume. */
  get volume() {
    return this.reason ? null : this.told.reading;
  }
}

export const beds = new Map();

export function takeNews(news) {
  link.heard_s = realSeconds();
  link.open = true;
  const names = new Set(news.map((each) => each.name));
  for (const name of beds.keys()) if (!names.has(name)) beds.delete(name);
  for (const each of news) {
    if (!beds.has(each.name)) beds.set(each.name, new Bed());
    beds.get(each.name).take(each);
  }
}
