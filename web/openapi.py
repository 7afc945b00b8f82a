"""Prints the server's OpenAPI document, from which the web app's types are generated."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from medgate.cli.wiring import Site
from medgate.server.app import create_app

if __name__ == "__main__":
    with TemporaryDirectory() as home:
        site = Site(Path(home), {})
        print(json.dumps(create_app(site.services).openapi()))
        site.database.close()
