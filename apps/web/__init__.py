"""The pages that sspx shows in a browser: plain HTML, CSS and JavaScript modules, and what serves them."""
