import threading

from django.db import transaction
from django.http import HttpResponse
from django.urls import path

from .models import Account

both_have_read = threading.Barrier(2, timeout=60)


def deposit(request, key, amount):
    account = Account.objects.get(pk=key)  # the read
    both_have_read.wait()
    account.balance += amount
    account.save()  # the write
    return HttpResponse()


urlpatterns = [path("autocommit/<int:key>/<int:amount>", deposit),
               path("atomic/<int:key>/<int:amount>", transaction.atomic(deposit))]
