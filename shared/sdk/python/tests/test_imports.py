import ast
import graphlib
import importlib.util
from pathlib import Path

import sealfeed


def test_no_module_imports_itself_in_a_circle():
    root = Path(sealfeed.__file__).parent
    files = {".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in root.rglob("*.py")}
    imports = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text())):  # Also those in functions, and those for the type checker alone.
            if isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                imports[name] |= files.keys() & {source, *(f"{source}.{alias.name}" for alias in node.names)}
    assert "sealfeed._consumer" in imports["sealfeed.subscription"]
    graphlib.TopologicalSorter(imports).prepare()
