from pathlib import Path

SECRET_KEY = "for tests"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "bank"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "bank"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
ROOT_URLCONF = "bank.views"
HAS_RECIPE = Path(__file__).with_name("isolate_tags.py").exists()
MIDDLEWARE = ["isolate_tags.middleware"] if HAS_RECIPE else []
