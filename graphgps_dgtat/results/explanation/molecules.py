"""A molecule's structure, drawn by RDKit."""

from collections.abc import Sequence
from typing import Any


def structure(
    smiles: str, width: int, height: int, effects: Sequence[float] = (), numbered: bool = False
) -> str:
    """SVG, which holds none of the user's text.

    An atom with a positive effect is orange and one with a negative effect blue, the deeper the
    larger it is. Those with at least 3% of all effects are labelled with their share.
    """
    from rdkit import Chem
    from rdkit.Chem.Draw import rdMolDraw2D

    molecule, colours = Chem.MolFromSmiles(smiles), {}
    sizes = [abs(effect) for effect in effects]
    for at, effect in enumerate(effects if any(sizes) else ()):
        full = (0.98, 0.6, 0.2) if effect > 0 else (0.35, 0.68, 0.95)
        colours[at] = tuple(1 - (1 - part) * sizes[at] / max(sizes) for part in full)
        if sizes[at] >= 0.03 * sum(sizes):
            molecule.GetAtomWithIdx(at).SetProp("atomNote", f"{effect / sum(sizes):+.0%}")
    drawer = rdMolDraw2D.MolDraw2DSVG(width, height)
    options: Any = drawer.drawOptions()  # whose stubs give each field the wrong type
    options.highlightRadius, options.annotationFontScale = 0.42, 0.6
    options.atomHighlightsAreCircles, options.fixedBondLength = True, 60
    options.addAtomIndices = numbered
    options.useBWAtomPalette()
    rdMolDraw2D.PrepareAndDrawMolecule(
        drawer,
        molecule,
        highlightAtoms=list(colours),
        highlightAtomColors=colours,
        highlightBonds=[],
    )
    drawer.FinishDrawing()
    svg = drawer.GetDrawingText()
    return svg[svg.index("<svg") :]
