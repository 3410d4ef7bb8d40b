//! A version as EC2 describes it, turned into the request that would make it again.
//!
//! The SDK has two types for each part. Left out are the parts that EKS refuses, and those of
//! Elastic Graphics and Elastic Inference, which AWS has shut down.

use aws_sdk_ec2::types as ec2;

pub(super) fn request(data: ec2::ResponseLaunchTemplateData) -> ec2::RequestLaunchTemplateData {
    data.restate()
}

trait Restate<Request> {
    fn restate(self) -> Request;
}

impl<T: Restate<R>, R> Restate<Option<R>> for Option<T> {
    fn restate(self) -> Option<R> {
        self.map(T::restate)
    }
}

impl<T: Restate<R>, R> Restate<Vec<R>> for Vec<T> {
    fn restate(self) -> Vec<R> {
        self.into_iter().map(T::restate).collect()
    }
}

/// `Answer => Request { fields of one type in both; fields that are restated in their turn }`
macro_rules! restate {
    ($($answer:ident => $request:ident { $($same:ident),* $(; $($nested:ident),+)? })+) => {$(
        impl Restate<ec2::$request> for ec2::$answer {
            fn restate(self) -> ec2::$request {
                let mut request = ec2::$request::builder().build();
                $(request.$same = self.$same;)*
                $($(request.$nested = self.$nested.restate();)+)?
                request
            }
        }
    )+};
}

restate! {
    ResponseLaunchTemplateData => RequestLaunchTemplateData {
        disable_api_stop, disable_api_termination, ebs_optimized, image_id, instance_type, kernel_id, key_name,
        ram_disk_id, security_group_ids, security_groups, user_data;
        block_device_mappings, capacity_reservation_specification, cpu_options, credit_specification,
        enclave_options, hibernation_options, license_specifications, maintenance_options, metadata_options,
        monitoring, network_interfaces, network_performance_options, placement, private_dns_name_options,
        secondary_interfaces, tag_specifications
    }

    LaunchTemplateBlockDeviceMapping => LaunchTemplateBlockDeviceMappingRequest {
        device_name, no_device, virtual_name; ebs
    }
    LaunchTemplateEbsBlockDevice => LaunchTemplateEbsBlockDeviceRequest {
        delete_on_termination, ebs_card_index, encrypted, iops, kms_key_id, snapshot_id, throughput,
        volume_initialization_rate, volume_size, volume_type;
        multi_availability_zone_configuration
    }
    MultiAvailabilityZoneVolumeConfiguration => MultiAvailabilityZoneVolumeConfigurationRequest {
        configuration_type; standby_availability_zones
    }
    StandbyVolumeAvailabilityZone => StandbyVolumeAvailabilityZoneRequest {
        availability_zone, availability_zone_id
    }

    LaunchTemplateInstanceNetworkInterfaceSpecification => LaunchTemplateInstanceNetworkInterfaceSpecificationRequest {
        associate_carrier_ip_address, associate_public_ip_address, delete_on_termination, description,
        device_index, ena_queue_count, groups, interface_type, ipv4_prefix_count, ipv6_address_count,
        ipv6_prefix_count, network_card_index, network_interface_id, primary_ipv6, private_ip_address,
        private_ip_addresses, secondary_private_ip_address_count;
        connection_tracking_specification, ena_srd_specification, ipv4_prefixes, ipv6_addresses, ipv6_prefixes
    }
    ConnectionTrackingSpecification => ConnectionTrackingSpecificationRequest {
        tcp_established_timeout, udp_stream_timeout, udp_timeout
    }
    LaunchTemplateEnaSrdSpecification => EnaSrdSpecificationRequest { ena_srd_enabled; ena_srd_udp_specification }
    LaunchTemplateEnaSrdUdpSpecification => EnaSrdUdpSpecificationRequest { ena_srd_udp_enabled }
    Ipv4PrefixSpecificationResponse => Ipv4PrefixSpecificationRequest { ipv4_prefix }
    Ipv6PrefixSpecificationResponse => Ipv6PrefixSpecificationRequest { ipv6_prefix }
    InstanceIpv6Address => InstanceIpv6AddressRequest { ipv6_address }

    LaunchTemplateInstanceSecondaryInterfaceSpecification => LaunchTemplateInstanceSecondaryInterfaceSpecificationRequest {
        delete_on_termination, device_index, ena_queue_count, interface_type, ipv6_address_count,
        network_card_index, private_ip_address_count, secondary_subnet_id, vlan_mode;
        ipv6_addresses, private_ip_addresses
    }
    LaunchTemplateSecondaryInterfaceIpv6Address => LaunchTemplateSecondaryInterfaceIpv6AddressRequest { ipv6_address }
    SecondaryInterfacePrivateIpAddressSpecification => SecondaryInterfacePrivateIpAddressSpecificationRequest {
        private_ip_address
    }

    LaunchTemplateCapacityReservationSpecificationResponse => LaunchTemplateCapacityReservationSpecificationRequest {
        capacity_reservation_preference; capacity_reservation_target
    }
    CapacityReservationTargetResponse => CapacityReservationTarget {
        capacity_reservation_id, capacity_reservation_resource_group_arn
    }
    LaunchTemplatePlacement => LaunchTemplatePlacementRequest {
        affinity, availability_zone, availability_zone_id, group_id, group_name, host_id,
        host_resource_group_arn, partition_number, spread_domain, tenancy
    }

    CreditSpecification => CreditSpecificationRequest { cpu_credits }
    LaunchTemplateCpuOptions => LaunchTemplateCpuOptionsRequest {
        amd_sev_snp, core_count, nested_virtualization, threads_per_core
    }
    LaunchTemplateEnclaveOptions => LaunchTemplateEnclaveOptionsRequest { enabled }
    LaunchTemplateHibernationOptions => LaunchTemplateHibernationOptionsRequest { configured }
    LaunchTemplateInstanceMaintenanceOptions => LaunchTemplateInstanceMaintenanceOptionsRequest { auto_recovery }
    LaunchTemplateInstanceMetadataOptions => LaunchTemplateInstanceMetadataOptionsRequest {
        http_endpoint, http_protocol_ipv6, http_put_response_hop_limit, http_tokens, instance_metadata_tags
    }
    LaunchTemplateLicenseConfiguration => LaunchTemplateLicenseConfigurationRequest { license_configuration_arn }
    LaunchTemplateNetworkPerformanceOptions => LaunchTemplateNetworkPerformanceOptionsRequest { bandwidth_weighting }
    LaunchTemplatePrivateDnsNameOptions => LaunchTemplatePrivateDnsNameOptionsRequest {
        enable_resource_name_dns_a_record, enable_resource_name_dns_aaaa_record, hostname_type
    }
    LaunchTemplatesMonitoring => LaunchTemplatesMonitoringRequest { enabled, metric_category_ids }
    LaunchTemplateTagSpecification => LaunchTemplateTagSpecificationRequest { resource_type, tags }
}
