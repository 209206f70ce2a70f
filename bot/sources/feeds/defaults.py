"""The news feeds offered to everyone unless QUARTILE_FEEDS names others. The addresses have not been tried live."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from engine.posts import Account

DEFAULT_FEEDS = (
    # World and politics
    "https://feeds.bbci.co.uk/news/world/rss.xml",
    "https://www.theguardian.com/world/rss",
    "https://www.aljazeera.com/xml/rss/all.xml",
    "https://feeds.npr.org/1001/rss.xml",
    # Business
    "https://feeds.bbci.co.uk/news/business/rss.xml",
    # Technology
    "https://feeds.arstechnica.com/arstechnica/index",
    "https://www.theverge.com/rss/index.xml",
    # Science, space and health
    "https://www.nasa.gov/feed/",
    "https://www.esa.int/rssfeed/Our_Activities/Space_Science",
    "https://spacenews.com/feed/",
    "https://www.theguardian.com/science/rss",
    "https://www.quantamagazine.org/feed/",
    "https://feeds.bbci.co.uk/news/health/rss.xml",
    # Football and other sport
    "https://feeds.bbci.co.uk/sport/football/rss.xml",
    "https://www.theguardian.com/football/rss",
    "https://www.espn.com/espn/rss/news",
    # Film, music, books and games
    "https://www.theguardian.com/culture/rss",
    "https://variety.com/feed/",
    "https://www.eurogamer.net/feed",
    # Turkish: news and the economy
    "https://feeds.bbci.co.uk/turkce/rss.xml",
    "https://rss.dw.com/rdf/rss-tur-all",
    "https://www.aa.com.tr/tr/rss/default?cat=guncel",
    "https://www.aa.com.tr/tr/rss/default?cat=ekonomi",
    "https://www.cumhuriyet.com.tr/rss/son_dakika.xml",
    # Turkish: science and technology
    "https://evrimagaci.org/rss.xml",
    "https://webrazzi.com/feed/",
    # Turkish: football and other sport, and culture
    "https://www.aa.com.tr/tr/rss/default?cat=spor",
    "https://www.hurriyet.com.tr/rss/spor",
    "https://www.aa.com.tr/tr/rss/default?cat=kultur",
)


def general_feeds(configured: Sequence[str] | None) -> list[Account]:
    return [feed_account(url) for url in (DEFAULT_FEEDS if configured is None else configured)]


def feed_account(url: str) -> Account:
    """The feed before it has been read, named after its host."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return Account(f"feed:{url}", "", host.removeprefix("www."), f"{parts.scheme}://{host}/")
