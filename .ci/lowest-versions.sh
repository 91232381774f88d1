#!/usr/bin/env bash
# The core of the suite passes on the lowest versions that pyproject.toml declares.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv --without-pip "$scratch/env"
.venv/bin/uv pip install -q --python "$scratch/env/bin/python" --resolution lowest-direct -e ".[test]"
# Old libraries warn of each other, which is no fault of ours.
NUMBA_CACHE_DIR="$scratch/kernels" "$scratch/env/bin/pytest" -q -n auto -W ignore \
    tests/{api,cli,data,engine,language,released,sklearn_,workbench} \
    tests/exports/test_sql.py tests/learner/test_{bits,learning}.py
