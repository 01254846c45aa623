-- @name Two transactions each read what the other has yet to commit
-- @description At read uncommitted each sees the other's new price, so each must have come after the other.
-- @description At the next two levels neither sees it, which is a write skew.
-- @tags bug, dirty-read
-- @engine mysql
-- @isolation read uncommitted
-- @probes G1c
-- @anomalies G1c at read uncommitted
-- @anomalies G2-item at read committed
-- @anomalies G2-item at repeatable read
create table fare (route int primary key, price int);
insert into fare values (1, 80), (2, 60);

begin; -- T1
begin; -- T2
update fare set price = 85 where route = 1; -- T1
update fare set price = 65 where route = 2; -- T2
select price from fare where route = 2; -- T1
select price from fare where route = 1; -- T2
commit; -- T1
commit; -- T2
