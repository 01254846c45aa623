create table cust (id int primary key, bal int);
insert into cust select i, 1000 from generate_series(0, 7) i;
create table ord (id serial primary key, cust int references cust);
create index on ord (cust);
create table line (id serial primary key, ord int references ord on delete cascade, qty int);
create index on line (ord);
create table job (id serial primary key, st text default 'new', prio int);
create index on job (prio, id) where st = 'new';
create table doc (id serial primary key, tenant int, n int);
create index on doc (tenant);
insert into doc (tenant, n) select i % 8, 0 from generate_series(1, 16) i;
create function cur_tenant() returns int language plpgsql stable
    as $$begin return current_setting('app.t')::int; end$$;
