-- @name Two bookings each find the slot free
-- @description A plain SELECT locks no gap, so both inserts go in. At serializable it does, and they deadlock.
-- @tags bug, write-skew, phantom
-- @engine mysql
-- @probes G2
-- @anomalies G2 at read uncommitted
-- @anomalies G2 at read committed
-- @anomalies G2 at repeatable read
create table booking (id int primary key, slot int);
insert into booking values (1, 9);

begin; -- T1
begin; -- T2
select count(*) from booking where slot = 10; -- T1
select count(*) from booking where slot = 10; -- T2
insert into booking values (2, 10); -- T1
insert into booking values (3, 10); -- T2
commit; -- T1
commit; -- T2
