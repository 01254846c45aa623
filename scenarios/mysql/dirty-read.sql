-- @name READ UNCOMMITTED quotes a price that never existed
-- @description The reader commits, and the write that it saw is rolled back.
-- @tags bug, dirty-read
-- @engine mysql
-- @isolation read uncommitted
-- @probes G1a
-- @anomalies G1a at read uncommitted
create table fare (route int primary key, price int);
insert into fare values (1, 80), (2, 60);

begin; -- T1
begin; -- T2
update fare set price = 8 where route = 1; -- T1
select price from fare where route = 1; -- T2
rollback; -- T1
commit; -- T2
