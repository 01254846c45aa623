-- @name A write finds an order that the snapshot does not have
-- @description Repeatable read hides the new order from a SELECT, but INSERT ... SELECT reads the latest rows.
-- @tags bug, phantom
-- @engine mysql
-- @probes PMP
-- @anomalies PMP at read uncommitted
-- @anomalies PMP at read committed
-- @anomalies PMP at repeatable read
create table purchase (id int primary key, state varchar(10));
insert into purchase values (1, 'paid');
create table packing (purchase int primary key);

begin; -- T1
begin; -- T2
select count(*) from purchase where state = 'new'; -- T1
insert into purchase values (2, 'new'); -- T2
commit; -- T2
insert into packing select id from purchase where state = 'new'; -- T1
commit; -- T1
