fn main() {
    for manifest in ["a", "b"] {
        let status = std::process::Command::new("cudapack").args(["emit", "cargo", "--arch", "sm_90", "--manifest", manifest]).status();
        assert!(status.unwrap().success());
    }
}
