#!/usr/bin/env python3
"""A Django project whose tests send concurrent requests.  It connects as the PG* variables say."""

import os
import sys

from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
