# Sourced by each step: go to the checkout, and make $work, a folder outside it that is removed at the end.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
# pip takes this release's CPU build where it is offered one.
torch=torch==2.13.0

"$python" -m venv "$work/tools"
pip() { "$work/tools/bin/python" -m pip --quiet "$@"; }
pip install --upgrade pip

# uv unpacks a package once for all environments. It must copy: NLTK refuses LlamaIndex's data if it is hard-linked.
uv() { UV_CACHE_DIR=$work/cache UV_LINK_MODE=copy "$work/tools/bin/uv" --quiet "$@"; }
