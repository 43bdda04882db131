CREATE VIEW orders AS
SELECT id AS order_id, user_id AS customer_id, order_date, status FROM raw_orders;

CREATE VIEW customer_orders AS
SELECT customer_id, min(order_date) AS first_order, max(order_date) AS latest_order, count(*) AS number_of_orders
FROM orders
GROUP BY customer_id;

-- In cents.
CREATE VIEW customer_payments AS
SELECT orders.customer_id, sum(amount) AS total_amount
FROM raw_payments JOIN orders USING (order_id)
GROUP BY orders.customer_id;

-- One row for each customer, whether or not they have ordered.
CREATE VIEW customers AS
SELECT c.id AS customer_id, first_name, last_name, first_order, latest_order, number_of_orders, total_amount
FROM raw_customers AS c
LEFT JOIN customer_orders AS o ON o.customer_id = c.id
LEFT JOIN customer_payments AS p ON p.customer_id = c.id
ORDER BY c.id;
