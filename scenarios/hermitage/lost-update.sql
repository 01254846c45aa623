-- @name Two withdrawals from one account, and one is lost
-- @description Each reads 100 and writes a fixed sum. In `withdrawals`, the sum follows the read.
-- @tags bug, lost-update
-- @link https://www.postgresql.org/docs/15/transaction-iso.html
-- @probes P4
-- @anomalies P4 at read committed
create table account (id int primary key, balance int);
insert into account values (1, 100);

begin; -- T1
begin; -- T2
select balance from account where id = 1; -- T1
select balance from account where id = 1; -- T2
update account set balance = 30 where id = 1; -- T1 takes out 70
update account set balance = 50 where id = 1; -- T2 blocks; takes out 50
commit; -- T1
commit; -- T2
