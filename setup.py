"""Packaging. Dependencies are ranges here; the versions that are tested are in requirements.txt."""

import re
from pathlib import Path

from setuptools import find_packages, setup

README = Path(__file__).with_name("README.md")
PACKAGE = Path(__file__).with_name("graphgps_dgtat") / "__init__.py"

setup(
    name="graphgps_dgtat",
    version=re.findall(r'__version__ = "(.+)"', PACKAGE.read_text(encoding="utf-8"))[0],
    description="Decoupled Graph Triple Attention Networks as a GraphGym plugin",
    long_description=README.read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.10",
    # The top-level configs/ folder is installed inside the package.
    packages=[*find_packages(include=["graphgps_dgtat*"]), "graphgps_dgtat.configs"],
    package_dir={"graphgps_dgtat.configs": "configs"},
    package_data={
        "": ["py.typed", "*.html", "*.css", "*.js", "*.txt"],
        "graphgps_dgtat.configs": ["**/*.yaml", "**/*.csv"],
    },
    include_package_data=False,
    entry_points={"console_scripts": ["dgtat = graphgps_dgtat.cli.main:main"]},
    install_requires=[
        # Before 2.10, a crafted checkpoint can run code despite weights_only (CVE-2026-24747).
        "torch>=2.10",
        "torch-geometric>=2.7,<3",
        "yacs>=0.1.8",
        "ogb>=1.3.6",
        "numpy>=1.26",
        "scipy>=1.12",
        "numba>=0.61",
        "llvmlite>=0.44",
        "pandas>=2.2",
        "scikit-learn>=1.7",
        "matplotlib>=3.8",
        "pyarrow>=16",
        "openpyxl>=3.1",
        "networkx>=3.2",
        "chardet>=7.7",
        "Jinja2>=3.1",
        "filelock>=3.13",
        "psutil>=5.9",
        "PyYAML>=6",
        "tqdm>=4.66",
        "tabulate>=0.9",
        "platformdirs>=4",
        "pooch>=1.8",
        "urllib3>=2.0.2",  # with which pooch notices a download that was cut short
        "joblib>=1.3",
        "threadpoolctl>=3.1",
    ],
    extras_require={
        "scatter": ["torch-scatter>=2.1"],
        "smiles": ["rdkit>=2023.9"],
        "tune": ["optuna>=4"],
        "dev": ["pytest>=8", "pytest-xdist", "ruff", "mypy", "types-PyYAML", "types-tabulate"],
    },
)
