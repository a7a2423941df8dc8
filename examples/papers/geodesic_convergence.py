"""How does the geodesic method converge, with and without merging? (Wang et al., Figs. 7, 10, 12 and 14)"""

import sys

from skimage import data

import sspx

image = data.rocket()[::2, ::2]
SCHEMES = {"relocation only": {"seed_fraction": 1}, "splitting": {}, "splitting and merging": {"merging": True}}

figure, axes = sspx.plots.panels(1, 3, (3, 4), width=3.6)
energy, count, marched = axes[0]
for name, settings in SCHEMES.items():
    rounds = []
    sspx.segment(image, 120, method=sspx.GeodesicPaper(**settings, on_round=rounds.append))
    numbers = range(1, len(rounds) + 1)
    energy.semilogy(numbers, [state.energy for state in rounds], ".-", label=name)
    count.plot(numbers, [len(state.centres) for state in rounds], ".-")
    marched.plot(numbers, [100 * (~state.frozen[state.labels]).mean() for state in rounds], ".-")
for ax, title in zip(axes[0], ("energy (Eq. 8)", "superpixels", "pixels marched over (%)"), strict=True):
    ax.set(title=title, xlabel="round")
    ax.locator_params("x", integer=True)
energy.legend()
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "geodesic_convergence.png", dpi=100)
