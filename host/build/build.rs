fn main() {
    // `include_dir!` notices a changed file, but not a new one.
    println!("cargo::rerun-if-changed=../../plugins");
    println!("cargo::rerun-if-changed=../../sdk");
    println!("cargo::rerun-if-changed=../../wit");
}
