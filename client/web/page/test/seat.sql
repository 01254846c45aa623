-- @name Two buyers, one café seat
create table seat (id int primary key, buyer text);
insert into seat values (1, null);
begin; -- T1
begin; -- T2
select buyer from seat; -- T1
select buyer from seat; -- T2
update seat set buyer = 'first'; -- T1
commit; -- T1
update seat set buyer = 'second'; -- T2
commit; -- T2
