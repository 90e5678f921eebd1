-- Inserts, index builds, a join, grouping, sorting and pattern matching.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
INSERT INTO customers SELECT i, printf('customer %x', i * 7919 % 10007), i % 7 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
INSERT INTO orders SELECT i, i * 31 % 1000 + 1, i * i % 997, hex(i * 104729) FROM n;
CREATE INDEX by_customer ON orders(customer, amount);
UPDATE orders SET amount = amount + 5 WHERE note LIKE '%33%7';
DELETE FROM orders WHERE amount % 11 = 0;
SELECT count(*), sum(total), max(total) FROM (
  SELECT sum(amount) AS total FROM customers JOIN orders ON customer = customers.id
  GROUP BY region, substr(name, 10, 1));
SELECT id FROM orders ORDER BY note DESC, amount LIMIT 1 OFFSET 4000;
