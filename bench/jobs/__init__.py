"""Everyday jobs, each an .alg file here and a function of its name in its field's module."""

FIELDS = (
    *("audio", "geometry", "statistics", "finance", "codecs", "graphs", "biology"),
    *("imaging", "physics", "learning", "earth", "radio", "tables", "chemistry", "vision"),
    *("layers", "cameras", "iterations", "measurements", "video", "scenes", "series"),
    *("studio", "laboratory", "prints", "instruments", "fitting", "retouching", "blocks"),
    *("textures", "speech", "records"),
)
