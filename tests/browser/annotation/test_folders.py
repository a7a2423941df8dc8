import io
import os

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from shapes import LEFT, RIGHT, iou, picture

import sspx
from sspx.apps import closure


def test_two_tabs_do_not_overwrite_each_other(start):
    first = start()
    second = start(server=first.server)
    first.click((50, 40))
    first.name("first")
    second.click((50, 112))
    expect(second.page.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert second.categories == ["first"]
    second.click((50, 112))
    expect(second.page.get_by_role("alert")).to_be_hidden()
    first.page.evaluate("dispatchEvent(new Event('focus'))")  # a headless tab never loses the focus
    first.wait()
    expect(first.page.locator("#objects li")).to_have_count(2)


def test_names_stay_text_and_an_unreadable_image_does_not_stop_the_rest(start, photos):
    markup = "<img src=x onerror=alert(1)>"
    (photos / f"0 {markup}.png").write_text("no image")
    user = start()
    expect(user.page.locator("#problem")).to_contain_text(f"0 {markup}.png is not an image")
    user.press("ArrowRight", "Enter")
    user.name(markup)
    assert user.categories == [markup] and user.page.locator("img[src=x]").count() == 0
    expect(user.page.locator("#problem")).to_be_hidden()


def test_a_turned_photograph_is_drawn_upright(start, photos):
    exif, upright = Image.Exif(), picture(LEFT, RIGHT)
    exif[274] = 6
    Image.fromarray(np.rot90(upright)).save(photos / "0.jpg", exif=exif, quality=95)
    user = start()
    user.click((50, 40))
    assert iou(user.mask(), LEFT) > 0.93
    user.press("h")
    screen = Image.open(io.BytesIO(user.page.screenshot())).convert("RGB")
    for point in [(50, 40), (50, 112), (5, 5), (95, 145)]:
        assert np.abs(np.subtract(screen.getpixel(user.on_screen(point)), upright[point], dtype=int)).max() < 16


def test_a_changed_image_and_a_stopped_server_are_explained(start, photos):
    user = start()
    user.click((50, 40))
    sspx.write_image(photos / "1.png", picture(LEFT))
    user.click((50, 112))
    expect(user.page.locator("#problem")).to_contain_text("This image has changed")
    user.page.get_by_role("button", name="Keep the outlines").click()
    user.wait()
    assert iou(user.mask(), LEFT) > 0.93
    user.server.kill()
    user.click((50, 112))
    expect(user.page.get_by_role("alert")).to_contain_text("Not saved: the server does not answer")
    assert user.categories == ["object"]


def test_the_least_confident_come_first(start, photos):
    sspx.write_image(photos / "4.png", np.random.default_rng(0).integers(0, 255, (100, 150, 3), np.uint8))
    confidences = {
        path.name: closure.extract(sspx.read_image(path), model="light")[0].confidence
        for path in sorted(photos.iterdir())
    }
    order = sorted(confidences, key=confidences.get)
    assert order[0] == "4.png"
    user = start()
    user.page.get_by_label("Least confident first").check()
    expect(user.page.locator("#rows small").filter(has_text="%")).to_have_count(4)
    user = start("--least-confident-first")
    expect(user.page.locator("#rows bdi")).to_have_text(order)
    user.press("Enter", "ArrowRight")
    assert user.page.locator("#name").inner_text() == order[1]


def test_a_large_folder_makes_few_rows_and_prepares_only_the_next_image(start, photos, context):
    for number in range(4, 3001):
        os.link(photos / "1.png", photos / f"{number}.png")
    analysed = []
    context.on("requestfinished", lambda request: "suggestion" in request.url and analysed.append(request.url))
    with context.expect_event("requestfinished", lambda request: request.url.endswith("images/1/suggestion")):
        user = start()
    assert len(analysed) == 2 and user.page.locator("#rows button").count() < 40
    user.press("ArrowRight")
    assert len(set(analysed)) == len(analysed)
    user.page.locator("#images").hover()
    user.page.mouse.wheel(0, 10**6)
    user.page.get_by_title("3000.png").click()
    expect(user.page.locator("#position")).to_have_text("3000 / 3000")
