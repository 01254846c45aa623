from django.db import models


class Account(models.Model):
    balance = models.BigIntegerField()
