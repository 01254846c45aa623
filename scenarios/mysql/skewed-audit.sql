-- @name An audit counts coins that have just been moved twice
-- @description At read committed it sees one wallet before a transfer and the other after. At repeatable read it sees both
-- @description before.
-- @tags bug, snapshot, read-only
-- @engine mysql
-- @isolation read committed
-- @probes G-single
-- @anomalies G-single at read uncommitted
-- @anomalies G-single at read committed
create table wallet (id int primary key, coins int not null);
insert into wallet values (1, 100), (2, 100);

begin; -- T1
begin; -- T2
select coins from wallet where id = 1; -- T1
update wallet set coins = 70 where id = 1; -- T2
update wallet set coins = 130 where id = 2; -- T2
commit; -- T2
select coins from wallet where id = 2; -- T1
commit; -- T1
