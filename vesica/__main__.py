"""`python -m vesica` is the `vesica` command."""

from vesica.cli import main

raise SystemExit(main())
