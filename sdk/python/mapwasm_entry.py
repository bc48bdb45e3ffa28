"""The module that componentize-py builds."""

from importlib import import_module

from mapwasm.component.exports import Exports, register_job
from mapwasm.component.lazy_random import install_lazy_seeder

import wit

install_lazy_seeder()
register_job(import_module("job"))
wit.guest(Exports)
