-- @name Each pump stops because the other is running
-- @description Below serializable both checks pass. At serializable they take shared locks, and the two updates deadlock.
-- @tags bug, write-skew
-- @engine mysql
-- @probes G2-item
-- @anomalies G2-item at read uncommitted
-- @anomalies G2-item at read committed
-- @anomalies G2-item at repeatable read
create table pump (id int primary key, running int);
insert into pump values (1, 1), (2, 1);

begin; -- T1
begin; -- T2
select sum(running) from pump; -- T1
select sum(running) from pump; -- T2
update pump set running = 0 where id = 1; -- T1
update pump set running = 0 where id = 2; -- T2
commit; -- T1
commit; -- T2
