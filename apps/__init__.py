"""The applications that stand on the engine: compression, closure, saliency and the command."""
