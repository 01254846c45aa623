-- @name Two uncommitted writes never mix
-- @description Even at read uncommitted, the second writer waits for the first to end, so both rows end up with one writer's
-- @description values.
-- @tags record-lock
-- @engine mysql
-- @isolation read uncommitted
-- @probes G0
create table door (id int primary key, colour varchar(10));
insert into door values (1, 'white'), (2, 'white');

begin; -- T1
begin; -- T2
update door set colour = 'red' where id = 1; -- T1
update door set colour = 'blue' where id = 1; -- T2 blocks
update door set colour = 'blue' where id = 2; -- T2
update door set colour = 'red' where id = 2; -- T1
commit; -- T1
commit; -- T2
