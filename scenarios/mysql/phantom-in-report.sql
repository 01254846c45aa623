-- @name A report finds an order that its own count missed
-- @description At read committed the second query sees a row that was added after the first. At repeatable read both use one
-- @description snapshot.
-- @tags bug, phantom, read-only
-- @engine mysql
-- @isolation read committed
-- @probes PMP
-- @anomalies PMP at read uncommitted
-- @anomalies PMP at read committed
create table purchase (id int primary key, state varchar(10));
insert into purchase values (1, 'paid');

begin; -- T1
begin; -- T2
select count(*) from purchase where state = 'new'; -- T1
insert into purchase values (2, 'new'); -- T2
commit; -- T2
select id from purchase where state = 'new'; -- T1
commit; -- T1
