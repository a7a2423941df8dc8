import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph
from skimage import data, draw

from sspx.apps import saliency
from sspx.apps.saliency.light.cues import _shorten_paths


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_path_lengths_match_dijkstra_and_thresholding(seed, n):
    steps = np.triu(np.random.default_rng(seed).uniform(0.1, 2, (n, n)) ** 3, 1).astype(np.float32)
    steps += steps.T
    sums, longest = steps.copy(), steps.copy()
    _shorten_paths(sums, False)
    _shorten_paths(longest, True)
    np.testing.assert_allclose(sums, csgraph.dijkstra(steps), rtol=1e-5)
    barrier = np.zeros((n, n))
    for level in np.unique(steps)[::-1]:
        piece = csgraph.connected_components(steps <= level)[1]
        barrier[piece[:, None] == piece] = level
    np.testing.assert_array_equal(longest, barrier)


def test_a_whole_object_of_two_colours_is_found_on_grass():
    image = np.dstack([data.grass()[:200, :300] * share for share in (0.4, 0.8, 0.3)]).astype(np.uint8)
    truth = np.zeros((200, 300), bool)
    truth[draw.ellipse(100, 130, 50, 70)] = True
    image[truth] = (200, 40, 40)
    image[truth & (np.arange(300) > 140)] = (240, 230, 210)
    found = saliency.objects(image, model="light") > 0.5
    assert (found & truth).sum() / (found | truth).sum() > 0.9


def test_borders_on_edges_are_likelier_to_part_things():
    image = np.random.default_rng(0).normal(80, 3, (100, 100)).astype(np.uint8)
    image[:, 50:] += 90
    for edges in ("learned", "gradient"):
        scene = saliency.survey(image, edges=edges)
        sides = (scene.regions.centroid[:, 1] > 49.5)[scene.regions.edge_index]
        chance, crossing = saliency.separation(scene), sides[0] != sides[1]
        assert np.median(chance[crossing]) > 0.5 > 0.1 > np.median(chance[~crossing])
