-- @name REPEATABLE READ loses a sale
-- @description Each till reads the stock and writes back what is left. PostgreSQL refuses the second write at this level;
-- @description InnoDB accepts it.
-- @tags bug, lost-update
-- @engine mysql
-- @isolation repeatable read
-- @probes P4
-- @anomalies P4 at read uncommitted
-- @anomalies P4 at read committed
-- @anomalies P4 at repeatable read
create table stock (item int primary key, units int);
insert into stock values (1, 12);

begin; -- T1
begin; -- T2
select units from stock where item = 1; -- T1
select units from stock where item = 1; -- T2
update stock set units = 7 where item = 1; -- T1 sells 5
update stock set units = 9 where item = 1; -- T2 blocks; sells 3
commit; -- T1
commit; -- T2
