-- @name READ UNCOMMITTED quotes a price that was only a draft
-- @description The writer corrects its mistake before it commits, but the reader has already seen it.
-- @tags bug, dirty-read
-- @engine mysql
-- @isolation read uncommitted
-- @probes G1b
-- @anomalies G1b at read uncommitted
create table fare (route int primary key, price int);
insert into fare values (1, 80), (2, 60);

begin; -- T1
begin; -- T2
update fare set price = 9 where route = 1; -- T1
select price from fare where route = 1; -- T2
update fare set price = 90 where route = 1; -- T1
commit; -- T1
commit; -- T2
