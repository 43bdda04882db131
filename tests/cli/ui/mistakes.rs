use wadi_sdk::prelude::*;

struct Unknown;

#[node]
fn takes(thing: Unknown) -> f64 { 0.0 }
              //^ a node cannot take `Unknown`

#[node]
fn gives() -> Unknown { Unknown }
            //^ a node cannot return `Unknown`

#[node]
fn nothing(x: f64) {}
 //^ a node must return a value

#[node]
fn generic<T>(x: T) -> T { x }
         //^ a node cannot be generic

#[node]
pub async fn waits() -> f64 { 0.0 }
  //^ a node cannot be async

#[node]
fn pattern((a, b): (f64, f64)) -> f64 { a + b }
         //^ a parameter must be the name of the node

#[node(tag(a), windw(rows = 3))]
             //^ unknown attribute `windw`
fn misspelt(x: Window<f64>) -> f64 { x.sum() }

#[node(window(days = 3))]
     //^ unknown attribute `days`
fn daily(x: Window<f64>) -> f64 { x.sum() }

#[node(window(rows = length), each(a(length = 2), b(lenght = 3)))]
                            //^ this function has no parameter `lenght`
fn rolling(x: Window<f64>) -> f64 { x.sum() }

#[node(assemble = [a, b])]
     //^ `assemble` takes the place of a function
fn table(x: f64) -> f64 { x }

declare! { empty(tag(a)) }
         //^ give one of `use`

#[node(default(y = 1))]
     //^ this function has no parameter `y`
fn absent(x: f64) -> f64 { x }

#[node(default(x = 1 + 1))]
                 //^ expected a literal
fn computed(x: f64) -> f64 { x }

#[derive(Record)]
enum Choice { A }
   //^ a record is a struct with named fields
