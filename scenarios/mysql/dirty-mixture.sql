-- @name A monitor sees half of one release over half of another
-- @description At read uncommitted, release 3 of one service shows while the other is still at 2.
-- @tags bug, dirty-read
-- @engine mysql
-- @isolation read uncommitted
-- @probes OTV
-- @anomalies OTV, G-single at read uncommitted
create table service (name varchar(10) primary key, version int);
insert into service values ('api', 1), ('web', 1);

begin; -- T1
begin; -- T2
begin; -- T3
update service set version = 2; -- T1
update service set version = 3 where name = 'api'; -- T2 blocks
commit; -- T1
select * from service; -- T3
update service set version = 3 where name = 'web'; -- T2
commit; -- T2
commit; -- T3
