"""Make a report's tables, and read its page back."""

from html.parser import HTMLParser

from hsbench import api
from hsbench.analysis.report.contents import Contents, assemble
from hsbench.analysis.report.write import write_report


def tables_of(*paths):
    return api.tables(api.load(*paths))


def write_tables(study, out):
    """The report without its figures, which take most of the time."""
    whole = assemble(study)
    return write_report(Contents(study, {"Tables": whole.tables}, whole.omissions), out)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)
