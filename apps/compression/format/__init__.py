"""All that a decoder needs, as docs/format.md specifies it. Start with `container/`.

Nothing here is tunable: a change to any constant changes how stored files decode. Each layer has a context model,
which the encoder imports, and a function that reads the layer. Nothing here imports the encoder.
"""
