-- @name A clean-up applies an old limit to new ages
-- @description Its SELECT reads the limit from the snapshot, but its DELETE reads the latest ages, even at repeatable read.
-- @tags bug, snapshot
-- @engine mysql
-- @probes G-single
-- @anomalies G-single at read uncommitted
-- @anomalies G-single at read committed
-- @anomalies G-single at repeatable read
create table policy (id int primary key, max_age int);
create table backup (id int primary key, age int);
insert into policy values (1, 30);
insert into backup values (1, 2);

begin; -- T1
begin; -- T2
select max_age from policy where id = 1; -- T1
update policy set max_age = max_age * 24 where id = 1; -- T2 changes days to hours
update backup set age = age * 24 where id = 1; -- T2
commit; -- T2
delete from backup where age > 30; -- T1
commit; -- T1
