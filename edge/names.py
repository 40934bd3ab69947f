"""Users' text made safe for topics, paths and logs."""

import re
from urllib.parse import quote

URL = re.compile(r"(?P<scheme>[a-zA-Z][\w+.-]*://)(?P<authority>[^/?#]*)(?P<rest>.*)", re.DOTALL)


def escaped(name: str) -> str:
    """A name as exactly one level of a topic or path. Different names stay different."""
    if not name.strip("."):
        return "%2E" * len(name)
    return "".join(c if c.isprintable() and c not in "/\\+#%" else quote(c, safe="", errors="replace") for c in name)


def without_secrets(address: str) -> str:
    """A URL that is safe to show. Cameras take passwords before the host, in the query, and even in the path."""
    url = URL.search(address)
    if url is None:
        return "***" if re.search(r":.*@", address) else address
    if "@" in url["rest"]:  # an unescaped password hides where the host begins
        return f"{url['scheme']}***"
    host = re.sub(r".*@", "***@", url["authority"], flags=re.DOTALL)
    return url["scheme"] + host + re.sub(r"([?=]).*", r"\1***", url["rest"], flags=re.DOTALL)
