"""Lay out the pi and Node in .cache/pi as an npm registry and Node's download site would."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.provision.playbooks import ROOT

PI = ROOT / ".cache/pi"
MIRROR = PI / "mirror"
NODE = (PI / "bin/node").resolve()


def output(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


def build(url):
    """Returns the version of Node."""
    version = output(NODE, "-p", "process.versions.node")
    stamp = f"{url} {version} {(PI / 'installed').read_text()}"
    built = MIRROR / "built"
    if not built.exists() or built.read_text() != stamp:
        shutil.rmtree(MIRROR, ignore_errors=True)
        pack_node(version)
        pack_registry(url)
        built.write_text(stamp)
    return version


def pack_node(version):
    prefix = NODE.parents[1]
    name = f"node-v{version}-linux-{output(NODE, '-p', 'process.arch')}"
    archive = MIRROR / f"node/v{version}/{name}.tar.gz"
    archive.parent.mkdir(parents=True)
    # conda-forge's Node keeps its libraries beside it.
    libraries = re.findall(rf"=> {re.escape(str(prefix))}/bin/\.\./(\S+)", output("ldd", NODE))
    with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
        for path in ("bin/node", "bin/npm", "lib/node_modules/npm"):
            tar.add(prefix / path, f"{name}/{path}")
        for path in libraries:
            tar.add((prefix / path).resolve(), f"{name}/{path}")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    archive.with_name("SHASUMS256.txt").write_text(f"{digest}  {archive.name}\n")


def pack_registry(url):
    installed = json.loads((PI / "node_modules/.package-lock.json").read_text())["packages"]
    manifests = [json.loads((PI / folder / "package.json").read_text()) for folder in installed]
    by_id = {f"{manifest['name']}@{manifest['version']}": manifest for manifest in manifests}
    tarballs = MIRROR / "tarballs"
    tarballs.mkdir()
    environment = {**os.environ, "PATH": f"{NODE.parent}:{os.environ['PATH']}"}
    packed = output("npm", "pack", "--prefer-offline", "--json", *by_id, cwd=tarballs, env=environment)
    versions = {}
    for package in json.loads(packed):
        dist = {"tarball": f"{url}/tarballs/{package['filename']}", "integrity": package["integrity"]}
        versions.setdefault(package["name"], {})[package["version"]] = {**by_id[package["id"]], "dist": dist}
    for name, offered in versions.items():
        page = Path(MIRROR, "npm", name)
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(json.dumps({"name": name, "versions": offered}))
