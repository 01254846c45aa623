from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test import Client, TestCase, TransactionTestCase

from .models import Account


def post(url):
    try:
        return Client().post(url).status_code
    finally:
        connection.close()


def deposit_twice(route):
    key = Account.objects.create(balance=0).pk
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(post, [f"/{route}/{key}/{amount}" for amount in (1, 2)]))


class Wrapped(TestCase):
    def test_create(self):
        Account.objects.create(balance=5)
        self.assertEqual(Account.objects.get().balance, 5)


class Atomic(TransactionTestCase):
    def test_deposits(self):
        self.assertEqual(deposit_twice("atomic"), [200, 200])


class Autocommit(TransactionTestCase):
    def test_deposits(self):
        self.assertEqual(deposit_twice("autocommit"), [200, 200])
