"""Two requests that each read in one transaction and write in the next."""

import threading
from concurrent.futures import ThreadPoolExecutor

import isolate_sqlalchemy
from sqlalchemy import Column, Integer, create_engine
from sqlalchemy.orm import Session, declarative_base

Base = declarative_base()
engine = create_engine("postgresql://", future=True)
both_have_read = threading.Barrier(2, timeout=60)


class Account(Base):
    __tablename__ = "account"
    id = Column(Integer, primary_key=True)
    balance = Column(Integer)


def deposit(amount):
    with isolate_sqlalchemy.request(), Session(engine, expire_on_commit=False) as session:
        account = session.get(Account, 1)  # the read
        session.commit()
        both_have_read.wait()
        account.balance += amount
        session.commit()  # the write


Base.metadata.create_all(engine)
with engine.begin() as connection:
    connection.exec_driver_sql("INSERT INTO account VALUES (1, 0)")
with ThreadPoolExecutor(2) as threads:
    list(threads.map(deposit, [1, 2]))
