-- @name Both lifeguards leave, each counting on the other
-- @description The pool needs a lifeguard. Each counts two, and goes. They write different rows, so
-- @description no lock or snapshot stops them. They go whatever they count; in `on-duty` they check.
-- @tags bug, write-skew
-- @link https://www.postgresql.org/docs/15/transaction-iso.html
-- @probes G2-item
-- @anomalies G2-item at read committed, repeatable read
create table lifeguard (name text primary key, on_duty boolean);
insert into lifeguard values ('Ada', true), ('Ben', true);

begin; -- T1
begin; -- T2
select count(*) from lifeguard where on_duty; -- T1
select count(*) from lifeguard where on_duty; -- T2
update lifeguard set on_duty = false where name = 'Ada'; -- T1
update lifeguard set on_duty = false where name = 'Ben'; -- T2
commit; -- T1
commit; -- T2
