"""The console's page, in headless Chromium."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Browser, BrowserContext, Locator, Page, expect, sync_playwright

from tests.interop.clients import unique
from tools import wire
from tools.security import ACCESS_CONF, ADMIN
from tools.servers import Implementation, Site

pytestmark = pytest.mark.ramjet_only

# Only a failure waits this long.
expect.set_options(timeout=30_000)

MARKUP = "<img/src=x/onerror=alert(1)>&amp;"
UNSEEN, ESCAPED = "\x1b[2J\u202egpj\u200b", r"\x1b[2J\u{202e}gpj\u{200b}"


def send(topic: str, body: bytes, queue: int = 0, **properties: str) -> wire.Request:
    return wire.send(topic, queue, body, properties=wire.pack_properties(properties))


@contextmanager
def member(
    site: Site, client: str, group: str, topic: str, expression: str = "*"
) -> Iterator[None]:
    """A consumer that joins its group and reads nothing."""
    with wire.Peer(site.broker_port) as peer:
        peer.ask(wire.join_group(client, group, topic, expression))
        yield


def do(peer: wire.Peer, *requests: wire.Request) -> list[wire.Reply]:
    return [reply.required() for reply in peer.ask_all(requests)]


def new_topic(peer: wire.Peer, queues: int = 1) -> str:
    topic = unique("topic") + "-orders"
    do(peer, wire.create_topic(topic, queues))
    return topic


def origin(site: Site) -> str:
    return f"http://127.0.0.1:{site.http_port}/"


def visit(page: Page, site: Site, view: str, **query: str) -> None:
    page.goto(f"{origin(site)}#/{view}?{urlencode(query)}")


def panel(page: Page, title: str) -> Locator:
    return page.get_by_role("region", name=title, exact=True)


def hurry(page: Page, seconds: int = 2) -> None:
    """Brings the page's next polls forward."""
    page.clock.fast_forward(seconds * 1000)


def look_up(page: Page, how: str, fields: Mapping[str, str]) -> None:
    page.get_by_label("Find").select_option(label=how)
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(value)
    page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    # Chromium would otherwise look up its maker's hosts.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Fails the test if a script throws, or anything breaks the content security policy."""
    faults: list[object] = []
    with browser.new_context() as context:
        page = context.new_page()
        page.clock.install()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: faults.extend(re.findall(".*Security Policy.*", line.text)))
        yield page
    assert faults == []


@pytest.fixture(scope="module")
def site(subject: Implementation, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    site = Site(tmp_path_factory.mktemp("console"), segment_bytes=8 << 20)
    with subject.serve(site):
        yield site


@pytest.fixture
def peer(site: Site) -> Iterator[wire.Peer]:
    with wire.Peer(site.broker_port) as peer:
        yield peer


@pytest.mark.parametrize("path", ["/", "/console.js", "/api/overview", "/api/topics"])
def test_only_a_loopback_host_is_served(site: Site, path: str) -> None:
    def status(host: str) -> int:
        with closing(HTTPConnection("127.0.0.1", site.http_port)) as connection:
            connection.request("GET", path, headers={"Host": host})
            return connection.getresponse().status

    ours = ["localhost", "localhost:8000", f"127.0.0.1:{site.http_port}", "[::1]:8000"]
    others = ["rebound.example", "localhost.example:5557", "127.0.0.1.example"]
    assert list(map(status, ours + others)) == [200] * len(ours) + [403] * len(others)


def test_with_access_control_the_page_loads_only_after_a_login(
    subject: Implementation, browser: Browser, tmp_path: Path
) -> None:
    site = Site(tmp_path, segment_bytes=8 << 20, broker_conf=ACCESS_CONF)

    def logged_in_with(secret: str) -> BrowserContext:
        return browser.new_context(http_credentials={"username": ADMIN.name, "password": secret})

    with subject.serve(site):
        site.administer(wire.create_topic("orders", 1))
        with logged_in_with("a guess") as context:
            refusal = context.new_page().goto(origin(site))
            assert refusal is not None
            assert refusal.status == 401
        with logged_in_with(ADMIN.secret) as context:
            visit(page := context.new_page(), site, "topics")
            expect(page.get_by_role("link", name="orders", exact=True)).to_be_visible()


def test_a_tour_asks_only_the_broker(page: Page, site: Site, peer: wire.Peer) -> None:
    topic, group, urls = new_topic(peer), unique("group"), []
    do(peer, wire.create_group(group), send(topic, b"postcard"))
    do(peer, wire.commit_offset(topic, 0, group, 0))
    page.on("request", lambda request: urls.append(request.url))

    page.goto(origin(site))
    expect(page.get_by_role("banner")).to_contain_text(site.broker_name)
    for name in ("Groups", group, topic, "Newest messages"):
        page.get_by_role("link", name=name, exact=True).first.press("Enter")
    expect(page.locator("pre")).to_have_text("postcard")
    page.reload()
    expect(page.locator("pre")).to_have_text("postcard")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(topic)

    assert origin(site) + "chart.min.js" in urls
    assert [url for url in urls if not url.startswith(origin(site))] == []


def test_the_charts_follow_the_traffic(page: Page, site: Site, peer: wire.Peer) -> None:
    topic = new_topic(peer)
    visit(page, site, "overview")
    expect(page.get_by_text("live", exact=True)).to_be_visible()
    do(peer, *[send(topic, b"x" * 100)] * 500)
    hurry(page)

    latency = page.get_by_role("figure", name="Send latency")
    expect(latency).to_contain_text(re.compile(r"median [\d.]+ .?s.*p99 [\d.]+ .?s"))
    expect(page.get_by_role("figure", name="Cores busy")).to_contain_text(re.compile(r"#0 \d+%"))
    rates = page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets[0].data")
    assert max(point["y"] for point in rates) > 0


def test_samples_are_differences_within_one_run(page: Page, site: Site) -> None:
    def reading(started: int, time: int, total: int, counts: list[int]) -> dict[str, object]:
        latency = {"bounds_us": [100, 200, 400], "counts": counts}
        return {
            **{"started_ms": started, "time_ms": time, "cores": [{"busy_us": total * 1000}]},
            **dict.fromkeys(["messages_in", "messages_out", "bytes_in", "bytes_out"], total),
            **dict.fromkeys(["send_latency", "pull_latency", "sync_latency"], latency),
        }

    visit(page, site, "messages")
    samples = page.evaluate(
        """async (readings) => {
            const history = new (await import("./samples.js")).History();
            for (const reading of readings) history.add(reading);
            return history.samples.map((each) => [each.messages[0], ...each.cores, ...each.send]);
        }""",
        [
            reading(0, 1000, 500, [9000, 0, 0, 0]),
            reading(0, 3000, 1500, [9000, 100, 100, 0]),
            reading(0, 4000, 1500, [9000, 100, 100, 0]),
            reading(5000, 6000, 0, [0, 0, 0, 0]),
            reading(5000, 7000, 100, [0, 0, 0, 7]),
        ],
    )
    assert samples == [[500, 0.5, 200, 396], [0, 0, None, None], [100, 0.1, 400, 400]]


def test_a_group_is_diagnosed(page: Page, site: Site, peer: wire.Peer) -> None:
    topic, group = new_topic(peer), unique("group") + "-billing"
    do(peer, *[send(topic, f"invoice {number}".encode()) for number in range(5)])
    with member(site, "one", group, topic, "paid"), member(site, "other", group, topic, "sent"):
        do(peer, wire.commit_offset(topic, 0, group, 2))
        visit(page, site, "groups", filter=group)
        expect(page.locator("tbody tr")).to_contain_text("different subscriptions")
        page.get_by_role("link", name=group).click()
        expect(panel(page, "Diagnosis")).to_contain_text("Members subscribe differently")
        expect(panel(page, "Members").locator("tbody tr")).to_have_count(2)

    hurry(page)
    expect(panel(page, "Diagnosis")).to_contain_text("No consumer is online, with 3 messages")
    panel(page, "Queues").get_by_role("link", name="2", exact=True).click()
    expect(page.locator("summary code")).to_have_text(["invoice 2", "invoice 3", "invoice 4"])


def test_messages_are_looked_up(page: Page, site: Site, peer: wire.Peer) -> None:
    topic, unique_id = new_topic(peer, queues=2), "7F000001" + "AB" * 12
    do(peer, *[send(topic, f"filler {number}".encode()) for number in range(40)])
    [receipt] = do(peer, send(topic, b"needle", 1, KEYS="a&b=c+d other", UNIQ_KEY=unique_id))
    do(peer, send(topic, b"\xff\x00AB", 1, KEYS="binary"), send(topic, b"x" * 20480, 1, KEYS="big"))
    visit(page, site, "messages")
    found = panel(page, "Messages")

    for how, fields, text in [
        ("by key", {"Topic": topic, "Key": "a&b=c+d"}, "needle"),
        ("by key", {"Key": "binary"}, "ff 00 41 42"),
        ("by id", {"Message id": unique_id}, "needle"),
        ("by key", {"Key": "absent"}, "No message has the key “absent”"),
        ("by id", {"Topic": "", "Message id": receipt.fields["msgId"]}, "needle"),
        ("by key", {"Topic": topic, "Key": "big"}, "The first 16 KiB of 20 KiB"),
        ("the newest", {"Topic": topic}, "filler 39"),
        ("from an offset", {"Queue": "0", "Offset": "0"}, "filler 0"),
    ]:
        look_up(page, how, fields)
        expect(found).to_contain_text(text)
    page.get_by_role("link", name="Later").click()
    expect(page.locator("summary code")).to_have_text([f"filler {n}" for n in range(32, 40)])

    look_up(page, "the newest", {"Topic": "absent"})
    expect(page.locator(".notice")).to_contain_text(re.compile("The broker says: .*absent"))


def test_what_clients_send_stays_text(page: Page, site: Site, peer: wire.Peer) -> None:
    topic, group, text = new_topic(peer), unique("group"), MARKUP + UNSEEN

    def expect_as_text(*places: Locator) -> None:
        for place in places:
            expect(place).to_contain_text(MARKUP + ESCAPED)
        expect(page.locator("main img")).to_have_count(0)
        assert not set("\x1b\u202e\u200b") & set(f"{page.text_content('body')}{page.title()}")

    do(peer, send(topic, f"{text}\nsecond".encode(), 0, KEYS=text, TAGS=text, **{text: text}))
    visit(page, site, "messages", topic=topic, key=text)
    expect_as_text(*map(page.locator, ["pre", "summary .badge", "summary code", "dt:has(.escape)"]))
    assert page.text_content("pre") == f"{MARKUP}{ESCAPED}\nsecond"

    with member(site, text, group, topic, text):
        visit(page, site, "group", name=group)
        expect_as_text(page.locator("td").first, page.locator("td code"))

    visit(page, site, "topics", filter=text)
    expect_as_text(page.locator(".notice"))
    visit(page, site, "topic", name=text)
    expect(page.locator(".notice")).to_contain_text("Nothing to show")
    expect_as_text()


def test_a_refresh_keeps_typing_focus_and_selection(
    page: Page, site: Site, peer: wire.Peer
) -> None:
    first, second = "race-first", "race-second"
    do(peer, wire.create_topic(first, 1), wire.create_topic(second, 1))
    names, box = page.locator("tbody a"), page.get_by_role("searchbox")

    def lead(topic: str, messages: int) -> None:
        do(peer, *[send(topic, b"lap")] * messages)
        hurry(page)
        expect(names.first).to_have_text(topic)

    visit(page, site, "topics", sort="messages")
    expect(names.first).to_be_visible()
    page.keyboard.type("/race ")
    expect(names).to_have_count(2)
    lead(first, 1)
    expect(box).to_be_focused()
    expect(box).to_have_value("race ")

    names.last.focus()
    lead(second, 2)
    expect(names.first).to_be_focused()

    page.get_by_role("row", name=first).select_text()
    selected = page.evaluate("String(getSelection())")
    lead(first, 2)
    assert first in selected
    assert page.evaluate("String(getSelection())") == selected
    expect(names.last).to_be_focused()


def test_polls_neither_pile_up_nor_run_while_hidden(page: Page, site: Site) -> None:
    # In the place of a slow broker: an answer is held until the test lets it through.
    page.add_init_script("""
        const realFetch = fetch;
        window.held = [];
        window.fetch = (url) => new Promise((go) => held.push(() => go(realFetch(url))));
        Object.defineProperty(document, "hidden", { value: false, writable: true });
    """)

    def polls_within(seconds: int) -> object:
        page.clock.run_for(seconds * 1000)
        return page.evaluate("held.length")

    visit(page, site, "topics")
    assert polls_within(4) == 2  # The totals and the list.

    page.evaluate("document.hidden = true; held.splice(0).forEach((release) => release())")
    expect(page.get_by_text("live", exact=True)).to_be_visible()
    expect(panel(page, "Topics")).to_be_visible()
    assert polls_within(60) == 0

    page.evaluate("document.hidden = false; document.dispatchEvent(new Event('visibilitychange'))")
    assert polls_within(4) == 2


def test_the_colours_follow_the_system(page: Page, site: Site) -> None:
    visit(page, site, "messages")
    expect(page.get_by_role("banner")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.get_by_role("banner")).to_have_css("background-color", "rgb(24, 30, 39)")


def test_from_no_topics_to_ten_thousand(
    page: Page, subject: Implementation, tmp_path: Path
) -> None:
    site, names = Site(tmp_path, segment_bytes=8 << 20), page.locator("tbody a")
    with subject.serve(site), wire.Peer(site.broker_port) as peer:
        visit(page, site, "overview")
        expect(panel(page, "Busiest topics")).to_contain_text("No topics yet")
        expect(panel(page, "Groups to watch")).to_contain_text("No groups yet")

        sizes = {"readQueueNums": 1, "writeQueueNums": 1, "perm": 6}
        topics = [{"topicName": f"many-{number:04}", **sizes} for number in range(10_000)]
        do(peer, wire.Request(18, body=json.dumps({"topicConfigList": topics}).encode()))
        do(peer, send("many-7777", b"the only one"))

        page.get_by_role("link", name="Topics", exact=True).click()
        expect(page.get_by_label("Pages")).to_contain_text(re.compile(r"^1.100 of 10,000"))
        expect(names).to_have_count(100)
        page.get_by_role("link", name="Next").click()
        expect(names.first).to_have_text("many-0100")
        page.get_by_role("link", name="Stored").click()
        expect(names.first).to_have_text("many-7777")
        page.get_by_role("searchbox").fill("NY-9999")
        expect(names).to_have_text(["many-9999"])


def test_the_page_outlasts_the_broker(page: Page, subject: Implementation, tmp_path: Path) -> None:
    site, alert = Site(tmp_path, segment_bytes=8 << 20), page.get_by_role("alert")
    with subject.serve(site) as server, wire.Peer(site.broker_port) as peer:
        topic = new_topic(peer)
        visit(page, site, "topics")
        expect(page.get_by_role("link", name=topic)).to_be_visible()
        expect(page.get_by_text("live", exact=True)).to_be_visible()

        server.pause()
        with page.expect_request("**/api/overview*"):
            hurry(page)
        hurry(page, 5)
        expect(alert).to_contain_text("The broker is not answering. Last heard at")

    hurry(page, 10)
    expect(alert).to_contain_text("The broker cannot be reached.")
    expect(page).to_have_title(re.compile("offline"))
    expect(page.get_by_role("link", name=topic)).to_be_visible()
    page.get_by_role("link", name=topic).click()
    expect(page.locator(".notice")).to_have_text("Waiting for the broker")

    with subject.serve(site):
        hurry(page, 10)
        expect(page.get_by_role("heading", level=1)).to_have_text(topic)
        expect(alert).to_be_hidden()
