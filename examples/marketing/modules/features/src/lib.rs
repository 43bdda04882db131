use wadi_sdk::prelude::*;

/// Cost of one signup.
#[node]
fn spend_per_signup(spend: f64, signups: f64) -> f64 {
    spend / signups
}

/// Mean spend over this week and the two before it.
#[node(window(rows = 3))]
fn avg_3wk_spend(spend: Window<f64>) -> f64 {
    spend.mean()
}

#[node]
fn spend_mean(spend: Folded<Moments>) -> f64 {
    spend.mean()
}

#[node]
fn spend_std_dev(spend: Folded<Moments>) -> f64 {
    spend.std_dev()
}

/// How unusual this week's spend is, in standard deviations.
#[node(tag(owner = "growth"))]
fn spend_z(spend: f64, spend_mean: f64, spend_std_dev: f64) -> f64 {
    (spend - spend_mean) / spend_std_dev
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_ordinary_functions() {
        assert_eq!(spend_per_signup(10.0, 4.0), 2.5);
        assert_eq!(spend_mean(Folded::over([10.0, 20.0])), 15.0);
        assert_eq!(avg_3wk_spend(Column::from([10.0, 20.0, 60.0]).window()), 30.0);
    }
}
