//! Many-to-one lookups.

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use wadi::Request;
use wadi_tests::{assert_has, cutting, json_with, seeded};

use super::{output, project};
use crate::files::Folder;

const NODES: &str = "orders = { load = 'orders.csv', extract = { customer = 'string', amount = 'f64' } }\ncustomers.load = 'customers.csv'\n\
    buyer = { lookup = { table = 'customers', on.id = 'customer' }, extract = ['discount'] }\n\
    paid = { use = 'add', bind = { a = 'amount', b = 'discount' } }\nall.assemble = ['orders', 'buyer']";

#[test]
fn it_adds_columns_and_keeps_the_rows() {
    let folder = Folder::new();
    folder.write("orders.csv", "customer,amount\n007,10\n7,20\n,30\n9,40\n007,50\n");
    folder.write("customers.csv", "ID,name,discount\n7,seven,-2\n,nobody,-9\n007,bond,-1\n,nobody,-9\n");
    let driver = project(&folder, NODES).build().unwrap();
    assert_eq!(output(&driver, "paid").unwrap(), json!([9.0, 18.0, null, null, 49.0]));
    assert_eq!(
        output(&driver, "all").unwrap()[1],
        json!({"customer": "7", "amount": 20.0, "name": "seven", "discount": -2})
    );
    let one = Request::default().override_node("customer", "007").override_node("amount", 5.0);
    assert_eq!(json_with(&driver, "paid", one).unwrap(), json!(4.0));

    folder.write("customers.csv", "id,discount\n1,0\n2,0\n1,0\n");
    assert_has(
        output(&driver, "paid").unwrap_err(),
        &["the lookup `buyer` on `id`", "rows 0 and 2", "the key 1"],
    );
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn it_agrees_with_a_map(
        table in prop::collection::btree_map((-3..4i64, "[ab]"), any::<i32>(), 1..12),
        keys in prop::collection::vec((any::<bool>(), -3..4i32, "[abc]"), 1..40),
        batch_rows in 1..6usize,
    ) {
        let nodes = "found = { lookup = { table = 't', on = { n = 'a', s = 'b' } }, extract = ['v'] }";
        let rows = Json::from_iter(table.iter().map(|((n, s), v)| json!({"n": n, "s": s, "v": v})));
        let a: Vec<_> = keys.iter().map(|(is_there, n, _)| is_there.then_some(*n)).collect();
        let b: Vec<_> = keys.iter().map(|(.., s)| s.clone()).collect();
        let expected = Json::from_iter(a.iter().zip(&b).map(|(n, s)| json!(n.and_then(|n| table.get(&(n.into(), s.clone()))))));
        let request = Request::default().input("t", rows).input("a", a).input("b", b).cutting(cutting(batch_rows, 2));
        prop_assert_eq!(json_with(&project(&Folder::new(), nodes).build().unwrap(), "v", request).unwrap(), expected);
    }
}
