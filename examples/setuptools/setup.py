import json
import subprocess

from setuptools import Extension, setup

cuda = json.loads(subprocess.check_output(["cudapack", "emit", "setuptools"]))
setup(ext_modules=[Extension("squares", ["module.c"], **cuda)], packages=[])
