"""Which figures does closure offer for a photograph, and in what order?"""

import sys

from skimage import data

import sspx
from sspx.apps import closure

image = data.coffee()
sheet = closure.contact_sheet(image, closure.extract(image))
sspx.plots.save(sheet, sys.argv[1] if len(sys.argv) > 1 else "closure_figures.png", dpi=90)
