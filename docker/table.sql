CREATE TABLE products (id int PRIMARY KEY, stock int, manual text);
